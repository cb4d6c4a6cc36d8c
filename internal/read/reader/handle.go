package reader

// Handle is what a query.DB embeds. It has no exported field or method, so this
// module can reach the state behind a query.DB, and services cannot.
type Handle struct{ db *DB }

func (h *Handle) self() *Handle { return h }

type holder interface{ self() *Handle }

// Of returns the state behind a query.DB.
func Of(db holder) *DB { return db.self().db }

// Wrap returns a new query.DB for that state.
func Wrap[T any, P interface {
	*T
	holder
}](db *DB) *T {
	wrapped := P(new(T))
	wrapped.self().db = db
	return wrapped
}
