package main

import kongcompletion "github.com/jotaen/kong-completion"

type completionCmd struct {
	kongcompletion.Completion
}

func (completionCmd) Help() string {
	return "It knows bash, zsh and fish. Put the example in your shell's start-up file.\n\n" +
		examples("source <(projector completion --code bash)")
}
