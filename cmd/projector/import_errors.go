package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/csvimport"
)

// importFlags has the flag of each option, and how it mends a file. FIELD in the
// advice stands for the field at fault.
var importFlags = map[csvimport.Option]struct{ name, advice string }{
	csvimport.OptionColumns:    {"--column", "use --column FIELD=HEADER or --set FIELD=VALUE"},
	csvimport.OptionSet:        {name: "--set"},
	csvimport.OptionDefaults:   {name: "--default"},
	csvimport.OptionWhere:      {name: "--where"},
	csvimport.OptionIDKind:     {"--id-kind", "for other ids use --id-kind, such as --id-kind imo"},
	csvimport.OptionSharedIDs:  {"--allow-shared-ids", "if it is one vessel, add --allow-shared-ids"},
	csvimport.OptionCargo:      {name: "--cargo"},
	csvimport.OptionZone:       {"--zone", "name the file's with --zone, such as Europe/Oslo or UTC"},
	csvimport.OptionDateOrder:  {"--date-order", "name the file's with --date-order dmy or --date-order mdy"},
	csvimport.OptionAttributes: {name: "--attribute"},
	csvimport.OptionCorrect:    {name: "--correct"},
	csvimport.OptionEncoding:   {"--encoding", "name its encoding with --encoding, such as windows-1252 or utf-16le"},
}

// withFlags puts an error that refers to an option in terms of its flag.
func withFlags(err error) error {
	if bad, ok := errors.AsType[*csvimport.OptionError](err); ok {
		return fmt.Errorf("%s: %s", importFlags[bad.Option].name, bad.Cause)
	}
	remedy, ok := errors.AsType[*csvimport.Remedy](err)
	if !ok {
		return err
	}
	advice := importFlags[remedy.Option].advice
	if remedy.Option == csvimport.OptionColumns && remedy.Field == "id" {
		advice = "use --column id=HEADER" // an id cannot be set
	}
	return fmt.Errorf("%w; %s", err, strings.ReplaceAll(advice, "FIELD", remedy.Field))
}
