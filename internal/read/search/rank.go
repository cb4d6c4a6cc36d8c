package search

// A Match is how a text matched a vessel.
type Match string

// Package query documents these for users.
const (
	Identifier Match = "identifier"
	Name       Match = "name"
	FormerName Match = "former_name"
	Typo       Match = "typo"
	PartOfText Match = "part_of_text"
)

// A tier is how well a vessel matches. A lower tier is better. The examples are for the text ESSEN.
type tier uint8

const (
	byIdentifier tier = iota
	wholeName         // ESSEN
	firstWords        // ESSEN EXPRESS
	wholeWords        // MAERSK ESSEN
	nameStart         // ESSENCE
	wordStart         // YM ESSENCE
	inside            // HESSEN
	wholeFormerName
	inFormerName
	mistyped
	mistypedTwice // in two words or more
	noMatch
)

func (t tier) match() Match {
	switch {
	case t == byIdentifier:
		return Identifier
	case t <= inside:
		return Name
	case t <= inFormerName:
		return FormerName
	}
	return Typo
}

// A rank refines a tier. Within each tier, a match of the text as typed comes before a match of a loose reading.
type rank uint8

const unranked = 2 * rank(noMatch)

func (t tier) rank(loose bool) rank {
	if loose && t != noMatch {
		return 2*rank(t) + 1
	}
	return 2 * rank(t)
}

func (r rank) tier() tier { return tier(r / 2) }
