package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnImportCountsItsVesselsAndHintsAtForgottenFlags(t *testing.T) {
	file := shipsHeader + "1,Ada,tug\n1,Ada,bulk\n2,Bo,tug\n"
	for i := range 20 {
		file += fmt.Sprintf("%d,Cy,a%d\n", 10+i, i/2)
	}
	_, _, said := offline(t, file, strings.Fields(asVessels)...)
	for _, want := range []string{"22 not given.", "2 a7, and 6 in 4 more.", "--set visibility=all_centers", "--cargo REGEX"} {
		if !strings.Contains(said, want) {
			t.Errorf("want %q in:\n%s", want, said)
		}
	}
	_, _, said = offline(t, file, strings.Fields(asVessels+"--cargo bulk --set visibility=all_centers")...)
	if strings.Contains(said, "hint") || !strings.Contains(said, "2 a7, 1 cargo, and 5 in 3 more.") {
		t.Errorf("got:\n%s", said)
	}
}
