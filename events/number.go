package events

// WholeNumber undoes what a spreadsheet or a data frame makes of a whole number: it turns "12.0" and "12,0" back
// into "12". It returns any other text as it is.
func WholeNumber(text string) string {
	if m := withPoint.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return text
}
