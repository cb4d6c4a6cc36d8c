package register_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/query/querytest"
	"github.com/vesselprojector/vessel-projector/register"
)

var belle = uuid.MustParse("0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11")

// tables stands in for query.Open, with one public vessel.
func tables() *query.DB {
	havre := events.Source("/centers/le-havre")
	return querytest.New(new(testing.T), havre.Create(belle, "Belle", "cargo", "le-havre", events.AllCenters))
}

func Example() {
	ctx, db := context.Background(), tables()
	defer db.Close()
	// With real servers, also give Kafka: publish.Config{Brokers: brokers}.
	r, err := register.Open(ctx, db, register.Config{Source: "/portal"})
	if err != nil {
		log.Println(err)
		return
	}
	defer r.Close()

	v, err := r.Hide(ctx, belle)
	fmt.Println(v.Name, v.Visibility, err)
	v, err = r.Rename(ctx, belle, "Belle Étoile")
	fmt.Println(v.Name, v.Visibility, err)
	_, err = db.Center("bergen").Get(ctx, belle)
	fmt.Println(errors.Is(err, query.ErrNotFound))
	// Output:
	// Belle creation_center_only <nil>
	// Belle Étoile creation_center_only <nil>
	// true
}

func ExampleRegister_Set() {
	ctx, db := context.Background(), tables()
	defer db.Close()
	r, err := register.Open(ctx, db, register.Config{Source: "/portal"})
	if err != nil {
		log.Println(err)
		return
	}
	defer r.Close()

	v, err := r.Set(ctx, belle, register.Fields{Category: "Ferry", Attributes: map[string]string{"flag": "MT"}})
	fmt.Println(v.Name, v.Category, v.Attributes.Get("flag"), err)
	// Output: Belle ferry MT <nil>
}

func ExampleRegister_Delete() {
	ctx, db := context.Background(), tables()
	defer db.Close()
	r, err := register.Open(ctx, db, register.Config{Source: "/portal"})
	if err != nil {
		log.Println(err)
		return
	}
	defer r.Close()

	v, err := r.Delete(ctx, belle)
	fmt.Println(v.Name, err)
	_, err = r.Rename(ctx, belle, "Belle Étoile")
	fmt.Println(errors.Is(err, query.ErrNotFound))
	// Output:
	// Belle <nil>
	// true
}
