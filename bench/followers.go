package main

import "errors"

func (b *bench) followers() { b.must(errors.New("followers is not built yet")) }
