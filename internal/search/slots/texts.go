package slots

const textsPage = 32

// Texts holds a string for each slot, "" at first. Neighbours share one
// allocation, which is replaced and never changed, so callers may keep what
// they get.
type Texts struct{ pages []*packed }

type packed struct {
	text string
	ends [textsPage]uint32
}

func (p *packed) bounds(i Slot) (start, end uint32) {
	if i > 0 {
		start = p.ends[i-1]
	}
	return start, p.ends[i]
}

// Get returns the slot's string.
func (t *Texts) Get(s Slot) string {
	if int(s/textsPage) >= len(t.pages) {
		return ""
	}
	p := t.pages[s/textsPage]
	start, end := p.bounds(s % textsPage)
	return p.text[start:end]
}

// Set replaces the slot's string.
func (t *Texts) Set(s Slot, text string) {
	if t.Get(s) == text {
		return
	}
	for int(s/textsPage) >= len(t.pages) {
		t.pages = append(t.pages, new(packed))
	}
	p := t.pages[s/textsPage]
	start, end := p.bounds(s % textsPage)
	p.text = p.text[:start] + text + p.text[end:]
	for i := s % textsPage; i < textsPage; i++ {
		p.ends[i] = p.ends[i] - (end - start) + uint32(len(text))
	}
}
