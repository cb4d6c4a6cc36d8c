// Package mskiam logs in to Amazon MSK with IAM. Give what it returns as the
// Login of a publisher's configuration. Only this package links the AWS SDK.
package mskiam

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/twmb/franz-go/pkg/sasl"
	msk "github.com/twmb/franz-go/pkg/sasl/aws"
)

// Default uses the SDK's usual chain of credentials: the environment, the
// shared files, a web identity, and the container's or the instance's role.
func Default(ctx context.Context) (sasl.Mechanism, error) {
	loaded, err := config.LoadDefaultConfig(ctx, config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) {
		o.ExpiryWindow = 5 * time.Minute // a session ends with its credentials
	}))
	if err != nil {
		return nil, fmt.Errorf("AWS configuration: %w", err)
	}
	return New(loaded.Credentials), nil
}

// New asks the provider for every login. The region is the one in the broker's
// host name, or else AWS_REGION.
func New(provider aws.CredentialsProvider) sasl.Mechanism {
	return msk.ManagedStreamingIAM(func(ctx context.Context) (msk.Auth, error) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		found, err := provider.Retrieve(ctx)
		if err != nil {
			// Not wrapped, so that a fault in this connection is not taken for the broker's.
			return msk.Auth{}, fmt.Errorf("no AWS credentials: %s", err.Error())
		}
		return msk.Auth{AccessKey: found.AccessKeyID, SecretKey: found.SecretAccessKey, SessionToken: found.SessionToken}, nil
	})
}
