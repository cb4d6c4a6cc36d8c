package main

import (
	"io"
	"log/slog"
)

type logFlags struct {
	LogFormat string `help:"Logs on standard error (${enum})." enum:"text,json" default:"text" placeholder:"FORMAT"`
	LogLevel  string `help:"The least level that is logged (${enum})." enum:"debug,info,warn,error" default:"info" placeholder:"LEVEL"`
}

func (f logFlags) logger(w io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(f.LogLevel)) // the parser admits only slog's names
	options := &slog.HandlerOptions{Level: level}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
