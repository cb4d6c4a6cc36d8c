package main

import "errors"

func (b *bench) undo() { b.must(errors.New("undo is not built yet")) }
