package main

import "errors"

func (b *bench) serve() { b.must(errors.New("serve is not built yet")) }
