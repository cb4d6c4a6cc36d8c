// Package register changes vessels safely, for services to embed.
//
// Each method does what the command of its name does, by the same code: it plans an event against all that has
// been published, publishes it, waits for the tables, and returns what they show. So a rename never reveals a
// vessel, nor brings back one that is being deleted, as a plain Created would.
//
// A [Register] sees every center's vessels, hidden ones too. The caller must check that its user may change them.
package register

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/kafka"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
)

// Config says who is acting, and how to reach Kafka.
type Config struct {
	// Source is required. "projector history" shows it beside each change.
	Source string
	// Kafka's login must be allowed to read the topic as well as write it. The topic defaults to the keyspace's
	// own, and the clock is Cassandra's. With a DB from querytest, Kafka is not used.
	Kafka publish.Config
	// SchemaRegistry is the projector's, if events come in Avro.
	SchemaRegistry SchemaRegistry
}

// SchemaRegistry is a Confluent-compatible registry. The zero value is none.
type SchemaRegistry struct {
	URL, Username string
	Password      string      `json:"-"`
	TLS           *tls.Config // nil for the system's authorities
}

// Format keeps the password out of logs.
func (s SchemaRegistry) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "{%s}", s.Username) }

// Register changes the vessels of one DB. It is safe for concurrent use; a service needs only one.
//
// A method waits for as long as no projector runs, so give its context a deadline. Its errors are those of
// package query:
//
//   - [query.ErrInvalid]: a name or field is not allowed.
//   - [query.ErrNotFound]: the vessel is unknown, or was deleted before or during the call.
//   - [query.ErrOverruled]: another event won. The vessel is returned too, if this change was published.
//   - [query.ErrDeadLetter]: the projector refused the event.
//
// After any other error the change may yet take effect, and it is safe to repeat the call.
type Register struct {
	db     *reader.DB
	editor edit.Editor // with no keyspace, because a switch can change the keyspace
	source string
	close  func()
}

// testTopic is the topic that comes with the tables of package querytest.
type testTopic interface {
	edit.Publisher
	Log() topic.Source
}

// Open connects to Kafka. The DB must stay open for as long as the Register is used.
func Open(ctx context.Context, db *query.DB, config Config) (*Register, error) {
	r := &Register{db: reader.Of(db), source: strings.TrimSpace(config.Source), close: func() {}}
	if r.source == "" {
		return nil, fault.Errorf(query.ErrInvalid, "Config.Source is empty; say who makes the changes")
	}
	r.editor.Readers = r.db
	if t, ok := r.db.Cluster().(testTopic); ok {
		r.editor.Log, r.editor.Publisher = t.Log(), t
		return r, nil
	}
	if err := r.connect(ctx, config); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Register) connect(ctx context.Context, config Config) error {
	k, err := r.db.Keyspace(ctx)
	if err != nil {
		return err
	}
	if s := config.SchemaRegistry; s.URL != "" {
		r.editor.Schemas, err = registry.New(registry.Config{
			URL: s.URL, Username: s.Username, Password: s.Password, TLS: s.TLS, Patience: 15 * time.Second,
		})
		if err != nil {
			return err
		}
	}
	c := config.Kafka
	c.Topic, c.Now = cmp.Or(c.Topic, k.Topic), k.Now
	if c.Topic == "" {
		return fault.Errorf(query.ErrInvalid, "give Config.Kafka.Topic, as keyspace %q has not projected one yet", k.Name)
	}
	if err := k.CheckTopic(c.Topic); err != nil {
		return fault.Errorf(query.ErrInvalid, "%w", err)
	}
	publisher, err := publish.Open(ctx, c)
	if err != nil {
		return err
	}
	if c.Login == nil {
		c.Login, _ = kafka.PasswordLogin(c.SASL.Mechanism, c.SASL.Username, c.SASL.Password) // Open has checked it
	}
	log, err := kafka.New(kafka.Config{Brokers: c.Brokers, Topic: c.Topic, TLS: c.TLS, Login: c.Login})
	if err != nil {
		publisher.Close()
		return err
	}
	r.editor.Log, r.editor.Publisher = log, publisher
	r.close = func() {
		publisher.Close()
		log.Close()
	}
	return nil
}

// Close ends the connections to Kafka. It leaves the DB open.
func (r *Register) Close() { r.close() }

// Hide shows the vessel to its creation center only. Once it has returned nil, no new read shows it to another.
func (r *Register) Hide(ctx context.Context, id uuid.UUID) (query.Vessel, error) {
	return r.change(ctx, id, events.VisibilityChanged{Visibility: events.CreationCenterOnly})
}

// Reveal shows the vessel to every center.
func (r *Register) Reveal(ctx context.Context, id uuid.UUID) (query.Vessel, error) {
	return r.change(ctx, id, events.VisibilityChanged{Visibility: events.AllCenters})
}

// Delete removes the vessel, and returns only its UUID and its last name. Deleting it again is no fault.
func (r *Register) Delete(ctx context.Context, id uuid.UUID) (query.Vessel, error) {
	return r.change(ctx, id, events.Deleted{})
}

// Rename changes the vessel's name. If the vessel is public, its old name joins the attribute former_names.
func (r *Register) Rename(ctx context.Context, id uuid.UUID, name string) (query.Vessel, error) {
	name, err := events.Name(name)
	if err != nil {
		return query.Vessel{}, fault.Errorf(query.ErrInvalid, "%w", err)
	}
	return r.change(ctx, id, events.Created{Name: name})
}

// Fields is what [Register.Set] changes. A field that is empty stays as it is.
type Fields struct {
	Category, CreationCenter string
	// Attributes that are not named here stay. One with an empty value is removed.
	Attributes map[string]string
}

// Set changes the vessel's category, center or attributes, and nothing else.
func (r *Register) Set(ctx context.Context, id uuid.UUID, f Fields) (query.Vessel, error) {
	given := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	change, err := edit.Setting(given(f.Category), given(f.CreationCenter), f.Attributes)
	if err == nil && change == (events.Created{}) {
		err = errors.New("nothing to set")
	}
	if err != nil {
		return query.Vessel{}, fault.Errorf(query.ErrInvalid, "%w", err)
	}
	return r.change(ctx, id, change)
}

func (r *Register) change(ctx context.Context, id uuid.UUID, change events.Data) (_ query.Vessel, err error) {
	ed := r.editor
	if ed.Keyspace, err = r.db.Keyspace(ctx); err == nil {
		err = ed.Keyspace.CheckWriteFormat()
	}
	if err != nil {
		return query.Vessel{}, err
	}
	var note edit.Note
	var result edit.Result
	_, err = ed.Change(ctx, []edit.ID{{UUID: id}}, change, edit.Options{
		Source: r.source, Planned: func(n edit.Note) { note = n }, Confirmed: func(r edit.Result) { result = r },
	})
	switch {
	case !errors.Is(err, edit.ErrNotAsAsked):
	case note.Invalid:
		err = fault.Errorf(query.ErrInvalid, "%w", err)
	case note.Action == edit.Refused && note.Vessel.Name == "", result.Outcome == projection.NoVessel:
		return query.Vessel{}, fault.Errorf(query.ErrNotFound, "%w", err)
	default:
		err = fault.Errorf(query.ErrOverruled, "%w", err)
	}
	return query.Vessel(result.Vessel), err
}
