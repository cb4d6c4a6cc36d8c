package projection

// PackedFacts is [Facts] in one string, for a caller that keeps millions in memory. The zero value has no events.
type PackedFacts string

// Pack returns the facts in their compact form.
func (f Facts) Pack() PackedFacts { return PackedFacts(f.Encode()) }

// Unpack returns the facts that were packed.
func (p PackedFacts) Unpack() Facts {
	facts, _ := DecodeFacts(string(p)) // Pack encoded them
	return facts
}
