// Package progress is how long work says how far it is.
package progress

// Func is told how far a stage of the work is. A total of 0 is unknown. It may be
// called from several goroutines at once.
type Func func(stage string, done, total int64)

// Report calls f, unless it is nil.
func (f Func) Report(stage string, done, total int64) {
	if f != nil {
		f(stage, done, total)
	}
}
