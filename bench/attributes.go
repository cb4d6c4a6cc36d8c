package main

import "github.com/gocql/gocql"

// attributes are those of a raced vessel. Unlike a map, they compare with ==.
type attributes struct {
	IMO  string `json:"imo"`
	MMSI string `json:"mmsi"`
	Flag string `json:"flag"`
}

func (a attributes) asMap() map[string]string {
	if a == (attributes{}) {
		return nil
	}
	return map[string]string{"imo": a.IMO, "mmsi": a.MMSI, "flag": a.Flag}
}

// MarshalCQL implements [gocql.Marshaler].
func (a attributes) MarshalCQL(info gocql.TypeInfo) ([]byte, error) {
	return gocql.Marshal(info, a.asMap())
}

// UnmarshalCQL implements [gocql.Unmarshaler].
func (a *attributes) UnmarshalCQL(info gocql.TypeInfo, data []byte) error {
	var all map[string]string
	err := gocql.Unmarshal(info, data, &all)
	*a = attributes{all["imo"], all["mmsi"], all["flag"]}
	return err
}
