package lifecycle

import (
	"context"

	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
)

// TopicAdmin is a topic that can be created, or given the settings of a new topic.
type TopicAdmin interface {
	topic.Log
	Create(ctx context.Context, partitions, replicas int) (created bool, err error)
	Adopt(context.Context) error
}

// CreatedTopic is what [CreateTopic] did. Its settings are from before any adoption.
type CreatedTopic struct {
	topic.Settings
	Partitions       int
	Created, Adopted bool
}

// CreateTopic creates the topic. If the topic exists, CreateTopic adopts it when asked, and otherwise only checks it.
func CreateTopic(ctx context.Context, log TopicAdmin, partitions, replicas int, adopt bool) (done CreatedTopic, err error) {
	if done.Created, err = log.Create(ctx, partitions, replicas); err != nil {
		return done, err
	}
	done.Partitions = partitions
	if !done.Created {
		bounds, err := log.Bounds(ctx)
		if err != nil {
			return done, err
		}
		done.Partitions = len(bounds)
	}
	if done.Settings, err = log.Settings(ctx); err != nil {
		return done, err
	}
	done.Adopted = adopt && !done.Created
	if done.Adopted {
		return done, log.Adopt(ctx)
	}
	return done, pipeline.CheckSettings(log.Name(), done.Settings, false)
}
