package main

import (
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// logProgressEvery is how often long work reports where there is no terminal.
const logProgressEvery = 10 * time.Second

// progressBar shows long work: as a bar on a terminal, else as a log line now and
// then. It is safe for concurrent use.
type progressBar struct {
	stderr   io.Writer
	log      *slog.Logger
	terminal bool

	mu           sync.Mutex
	stage        string
	began, shown time.Time
	bar          *progressbar.ProgressBar
}

func newProgressBar(stderr io.Writer, log *slog.Logger) *progressBar {
	file, ok := stderr.(*os.File)
	return &progressBar{stderr: stderr, log: log, terminal: ok && term.IsTerminal(int(file.Fd())), shown: time.Now()}
}

// update says how far a stage is. A total of 0 is unknown.
func (p *progressBar) update(stage string, done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if stage != p.stage {
		p.erase()
		p.stage, p.began = stage, time.Now()
	}
	switch since := time.Since(p.shown); {
	case p.terminal && since > 100*time.Millisecond:
		if total == 0 {
			total = -1
		}
		if p.bar == nil {
			p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.stderr), progressbar.OptionSetDescription(stage),
				progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(true), progressbar.OptionSetSpinnerChangeInterval(0))
		} else if total != p.bar.GetMax64() && total > 0 {
			p.bar.ChangeMax64(total)
		}
		_ = p.bar.Set64(done) // a bar that cannot be drawn is no reason to stop
	case !p.terminal && since > logProgressEvery:
		figures := []any{"done", done}
		if done > 0 && total >= done {
			left := time.Duration(float64(time.Since(p.began)) * float64(total-done) / float64(done))
			figures = append(figures, "of", total, "left", left.Round(time.Second).String())
		}
		p.log.Info(stage, figures...)
	default:
		return
	}
	p.shown = time.Now()
}

// clear takes the bar off the screen.
func (p *progressBar) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
}

func (p *progressBar) erase() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}

// clearingWriter takes the bar off the screen before each write, so that the bar never mixes with other output.
type clearingWriter struct {
	bar *progressBar
	w   io.Writer
}

func (c clearingWriter) Write(text []byte) (int, error) {
	c.bar.clear()
	return c.w.Write(text)
}
