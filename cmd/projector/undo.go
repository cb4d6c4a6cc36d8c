package main

import "errors"

type undoCmd struct{}

func (undoCmd) Run() error { return errors.New("undo is not built yet") }
