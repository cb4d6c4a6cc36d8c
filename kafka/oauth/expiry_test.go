package oauth

import (
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"
)

func TestATokenWithNoLifetimeIsSoonRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		issued := 0
		tokens := oauth2.ReuseTokenSource(nil, expiring(func() (*oauth2.Token, error) {
			issued++
			return &oauth2.Token{AccessToken: "t"}, nil
		}))
		for _, wait := range []time.Duration{0, time.Second, time.Minute} {
			time.Sleep(wait)
			if _, err := tokens.Token(); err != nil {
				t.Fatal(err)
			}
		}
		if issued != 2 {
			t.Errorf("%d tokens were asked for, want 2", issued)
		}
	})
}
