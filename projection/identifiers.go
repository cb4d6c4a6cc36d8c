package projection

// Identifiers are the attributes that tell one vessel from all others.
var Identifiers = [...]string{"imo", "mmsi", "callsign"}
