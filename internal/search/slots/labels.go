package slots

import "strings"

// Labels holds a string for each slot, where many slots share few strings. It
// stores each string once, with the set of its slots, for as long as it has any.
type Labels struct {
	codes  Column[uint32]
	byText map[string]uint32
	labels []label // by code, less 1: the code 0 is for ""
	unused []uint32
}

type label struct {
	text  string
	count int
	slots Set
}

// Get returns the label of a slot that has been set.
func (l *Labels) Get(s Slot) string {
	if code := l.Code(s); code != 0 {
		return l.labels[code-1].text
	}
	return ""
}

// Code returns a number that stands for the slot's label while any slot has it.
func (l *Labels) Code(s Slot) uint32 { return l.codes.Get(s) }

// Find returns the code and the slots of a label, or 0 and nil if no slot has it.
func (l *Labels) Find(text string) (uint32, *Set) {
	if code := l.byText[text]; code != 0 {
		return code, &l.labels[code-1].slots
	}
	return 0, nil
}

// Add labels a slot that has no label. The empty text leaves it with none.
func (l *Labels) Add(s Slot, text string) {
	code := l.byText[text]
	if code == 0 && text != "" {
		code = l.define(strings.Clone(text))
	}
	l.codes.Set(s, code)
	if code != 0 {
		l.labels[code-1].count++
		l.labels[code-1].slots.Add(s)
	}
}

func (l *Labels) define(text string) (code uint32) {
	if last := len(l.unused) - 1; last >= 0 {
		code, l.unused = l.unused[last], l.unused[:last]
	} else {
		l.labels = append(l.labels, label{})
		code = uint32(len(l.labels))
	}
	if l.byText == nil {
		l.byText = map[string]uint32{}
	}
	l.labels[code-1].text, l.byText[text] = text, code
	return code
}

// Remove takes away the label of a slot that has been set.
func (l *Labels) Remove(s Slot) {
	code := l.Code(s)
	if code == 0 {
		return
	}
	l.codes.Set(s, 0)
	old := &l.labels[code-1]
	old.slots.Remove(s)
	old.count--
	if old.count == 0 {
		delete(l.byText, old.text)
		*old = label{}
		l.unused = append(l.unused, code)
	}
}
