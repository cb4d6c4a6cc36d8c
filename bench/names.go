package main

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

var (
	owners = strings.Fields(`Arctic Atlantic Baltic Boreal Cape Celtic Coral Crystal Delta Eastern
		Emerald Federal Fjord Global Golden Grand Great Gulf Hansa Iberian Island Lady Levant
		Nordic Northern Ocean Orient Pacific Polar Royal Sainte Sea Silver Southern Western
		Belle Bjørn Côte Færøy Süder`)
	nouns = strings.Fields(`Albatross Amber Aurora Bay Breeze Bridge Carrier Challenger Comet Courage
		Dawn Diamond Dolphin Eagle Endeavour Étoile Explorer Express Falcon Fortune Glory Grace
		Harmony Heron Highway Horizon Jade Leader Liberty Marlin Meridian Navigator Orchid Pearl
		Petrel Pioneer Pride Princess Ranger Spirit Star Trader Venture Victory Voyager Wave Wind`)
	syllables = strings.Fields(`al an ar ba bel ber bo bri ca chen cor da del do dra el en fa fen fu ga
		gen gro ha hel hong is ja jin ka kel ko kri la len li lu ma mar mi mo na nel no ol or pa
		pe qui ra ren ri ros sa sen shi so sta ta tes to tra ul va ven vi wa wen xi ya yu za zen`)
	endings = strings.Fields(`a berg borg dal ia ina is land ne o on os sund us vik øy`)

	centers = strings.Fields(`le-havre oslo hamburg genoa piraeus gdansk lisbon cork valencia tallinn`)
	ports   = strings.Fields(`FRLEH NOOSL DEHAM ITGOA GRPIR PLGDN PTLIS IEORK ESVLC EETLL
		NLRTM BEANR SEGOT DKAAR FIHEL GBSOU SGSIN HKHKG JPYOK BRSSZ`)
	// Half of a mixed fleet is cargo.
	categories = strings.Fields(`cargo cargo cargo cargo cargo tanker tanker fishing passenger tug`)
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// shipName makes a name of about 13 characters. As in a real register, some
// words recur in thousands of names and most names hold a rare one; a search
// among common words alone would fill its first page at once.
func shipName(r *rand.Rand) string {
	var name string
	switch n := r.IntN(100); {
	case n < 35:
		name = pick(r, owners) + " " + properName(r)
	case n < 60:
		name = properName(r) + " " + pick(r, nouns)
	case n < 70:
		name = pick(r, owners) + " " + pick(r, nouns)
	case n < 80:
		name = properName(r) + " " + strconv.Itoa(1+r.IntN(99))
	default:
		name = properName(r)
	}
	return strings.ToUpper(name)
}

// properName coins the name of a person or a place.
func properName(r *rand.Rand) string {
	name := pick(r, syllables) + pick(r, syllables)
	if r.IntN(3) == 0 {
		name += pick(r, syllables)
	}
	return name + pick(r, endings)
}

var romans = strings.Fields("I II III IV V VI VII VIII IX X XI XII")

// registerName is a shipName that, one time in eight, has the punctuation or
// the numerals that a register's names have.
func registerName(r *rand.Rand) string {
	name := shipName(r)
	switch n := r.IntN(40); {
	case n > 4 || strings.ContainsAny(name, "0123456789"):
		return name
	case n == 0:
		return name + " " + pick(r, romans)
	case n == 1:
		return name + " NO." + strconv.Itoa(1+r.IntN(12))
	case n == 2:
		return name + " " + string(rune('A'+r.IntN(26))) + "."
	case n == 3:
		return strings.Replace(name, " ", "-", 1)
	}
	return strings.Replace(name, " ", "'S ", 1)
}
