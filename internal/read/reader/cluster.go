package reader

// Cluster returns what the DB reads from.
func (db *DB) Cluster() Cluster { return db.follower.cluster }
