package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/vesselprojector/vessel-projector/query"
)

type searchCmd struct {
	Text           []string `arg:"" optional:"" sep:"none" help:"A present or former name or its first letters, or an IMO number, MMSI, call sign or imported id. With none, the order is alphabetical."`
	Category       string   `help:"Only this category." placeholder:"NAME"`
	CreationCenter string   `help:"Only the vessels that this center created." placeholder:"NAME"`
	Port           string   `help:"Only those whose last departure was from this port." placeholder:"PORT"`
	Attribute      []string `sep:"none" help:"Only those with this attribute. It repeats." placeholder:"KEY=VALUE"`
	Offset         int      `help:"Skip this many vessels." placeholder:"N"`
	Count          bool     `help:"Print only how many match."`
}

func (searchCmd) Help() string {
	return examples(`projector query search "essen mearsk" --center oslo`,
		"projector query search --unrestricted --attribute flag=MT --count")
}

func (c searchCmd) Run(ctx context.Context, a *app, q *queryCmd) error {
	attributes, err := pairs("--attribute", "KEY=VALUE", c.Attribute)
	if err != nil {
		return err
	}
	s := query.Search{
		Text: strings.Join(c.Text, " "), Category: c.Category, CreationCenter: c.CreationCenter, Port: c.Port,
		Attributes: attributes, Offset: c.Offset,
	}
	return q.read(ctx, a, func(db *query.DB, out vesselPrinter) error {
		// Every page comes from the same fleet in memory, so that no page repeats or skips a vessel.
		db = db.Cached(math.MaxInt64)
		search := db.Center(q.Center).Search
		if q.Unrestricted {
			search = db.Unrestricted().Search
		}
		// CSV is for other commands to act on, so it has every match.
		limit := q.Limit
		if limit == 0 && a.out.format == "csv" {
			limit = math.MaxInt
		}
		s.Limit = min(limit, query.MaxPageSize)
		found, err := search(ctx, s)
		if err != nil {
			return err
		}
		if c.Count {
			printCount(a.out, found.Total)
			return nil
		}
		// An import would take another column of CSV for an attribute.
		showMatch := len(found.Matches) > 0 && a.out.format != "csv"
		if showMatch {
			out, err = q.printer(a.out, "match")
			if err != nil {
				return err
			}
		}
		nearMisses := 0
		out.begin()
		limit = cmp.Or(limit, len(found.Vessels))
		for {
			for i, v := range found.Vessels {
				if showMatch {
					out.vessel(v, string(found.Matches[i]))
				} else {
					out.vessel(v)
				}
			}
			nearMisses += countNearMisses(found.Matches)
			if out.rows == limit || len(found.Vessels) < s.Limit {
				break
			}
			s.Offset, s.Limit = c.Offset+out.rows, min(limit-out.rows, query.MaxPageSize)
			found, err = search(ctx, s)
			if err != nil {
				return err
			}
		}
		out.end()
		if nearMisses > 0 && !showMatch {
			a.say("Near misses, which may be other vessels: the last %d of these %d.", nearMisses, out.rows)
		}
		if q.Limit == 0 && c.Offset+out.rows < found.Total {
			a.say("These are %d of the %d that match; --limit %[2]d prints all.", out.rows, found.Total)
		}
		return nil
	})
}

func countNearMisses(matches []query.Match) (n int) {
	for _, match := range matches {
		if match == query.MatchTypo || match == query.MatchPartOfText {
			n++
		}
	}
	return n
}

// printCount gives a terminal or a shell variable the bare number.
func printCount(out *printer, total int) {
	if out.format == "table" {
		fmt.Fprintln(out, total)
		return
	}
	out.result(field{"total", total})
}
