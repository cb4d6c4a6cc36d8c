package events_test

import (
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

func TestASubjectIsAUUIDOrAKindAndAValue(t *testing.T) {
	imo := events.ID{UUID: uuid.NewSHA1(uuid.NameSpaceURL, []byte("imo:9074729")), Kind: "imo", Value: "9074729"}
	for want, texts := range map[events.ID][]string{
		{UUID: uuid.MustParse(subject)}: {subject, "urn:uuid:" + subject, "URN:UUID:" + strings.ToUpper(subject), "uuid: " + subject},
		imo:                             {"imo:9074729", " IMO : IMO No. 9074729", "imo:9074729.0", "imo:9.074729E+06"},
	} {
		for _, text := range texts {
			id, err := events.ParseID(text)
			if e, _ := events.Decode(structured(with{"subject": quoted(text)})); id != want || e.Subject != want.UUID || e.Data != star {
				t.Errorf("%s: got %v and %v, %v", text, id, e.Subject, err)
			}
		}
	}
}

func TestASubjectNeverBecomesAVesselThatWasNotMeant(t *testing.T) {
	for cause, texts := range map[string][]string{
		"not a UUID":  {"9074729", "12:30", "urn:uuid:" + subject[1:], "/vessels/imo:9074729", "vessels/imo:9074729", "{" + subject + "}"},
		"URL":         {"https://example.org/vessels/" + subject, "file:/" + subject, "urn:mrn:imo:imo-number:9074729", "urn:vessel:" + subject},
		"leave out":   {"vessel:" + subject, "ID:" + subject, "vessel:imo:9074729"},
		"missing":     {"", "imo:", "imo:0000000", "imo:None"},
		"lost digits": {"imo:9.07E+06"},
		"separators":  {"imo:9,074,729"},
	} {
		for _, text := range texts {
			_, err := events.Decode(structured(with{"subject": quoted(text)}))
			if err == nil || !strings.HasPrefix(err.Error(), "subject: ") || !strings.Contains(err.Error(), cause) {
				t.Errorf("%s: got %v", text, err)
			}
		}
	}
}
