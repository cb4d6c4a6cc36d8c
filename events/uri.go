package events

import (
	"net/url"
	"regexp"
	"strings"
)

var (
	// notInURI also matches a valid escape, so that its % is passed over.
	notInURI = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^\w\-.~:/?#@!$&'()*+,;=]`)
	ipv6Host = regexp.MustCompile(`^\w+://\[[0-9A-Fa-f:.]+\]`)
	// Go's parser takes these, but not Java's.
	malformedURI = regexp.MustCompile(`#.*#|^[^/?#]*:(#|$)|^([^/?#]*:)?//$`)
)

// uriReference percent-encodes what keeps s from being one. SDKs refuse an
// event whose source is not.
func uriReference(s string) string {
	host := ipv6Host.FindString(s)
	escaped := host + notInURI.ReplaceAllStringFunc(s[len(host):], func(match string) string {
		if len(match) > 1 && match[0] == '%' {
			return match
		}
		return url.PathEscape(match)
	})
	if _, err := url.Parse(escaped); err != nil || malformedURI.MatchString(escaped) {
		return strings.ReplaceAll(url.QueryEscape(s), "+", "%20")
	}
	return escaped
}
