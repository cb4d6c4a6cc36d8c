package mskiam_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/vesselprojector/vessel-projector/kafka"
	"github.com/vesselprojector/vessel-projector/kafka/mskiam"
)

const region = "eu-west-3"

var granted = aws.Credentials{AccessKeyID: "AKIDEXAMPLE", SecretAccessKey: "for-this-test", SessionToken: "a session+token"}

// isolate leaves the SDK no credentials but these, and no address to ask for more.
func isolate(t *testing.T, credentials aws.Credentials) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_REGION": region,
		"AWS_ACCESS_KEY_ID": credentials.AccessKeyID, "AWS_SECRET_ACCESS_KEY": credentials.SecretAccessKey, "AWS_SESSION_TOKEN": credentials.SessionToken,
	} {
		t.Setenv(name, value)
	}
}

// valid signs the same request with the SDK's signer, which shares no code with franz-go's.
func valid(payload []byte) bool {
	const emptyBody = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	var got map[string]string
	if json.Unmarshal(payload, &got) != nil {
		return false
	}
	at, _ := time.Parse("20060102T150405Z", got["x-amz-date"])
	request := &http.Request{Method: http.MethodGet, Header: http.Header{}, URL: &url.URL{
		Scheme: "kafka", Host: "127.0.0.1", Path: "/", RawQuery: "Action=kafka-cluster%3AConnect&X-Amz-Expires=900",
	}}
	signed, _, err := v4.NewSigner().PresignHTTP(context.Background(), granted, request, emptyBody, "kafka-cluster", region, at)
	return err == nil && len(got["x-amz-signature"]) == 64 && strings.Contains(signed, "X-Amz-Signature="+got["x-amz-signature"])
}

func TestBothLibrariesSignTheirLogins(t *testing.T) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "events"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "app", "secret"))
	defer cluster.Close()
	// The mock has no IAM, so a good signature is passed on to it as a password.
	cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		switch r := request.(type) {
		case *kmsg.SASLHandshakeRequest:
			if r.Mechanism == "AWS_MSK_IAM" {
				r.Mechanism = "PLAIN"
			}
		case *kmsg.SASLAuthenticateRequest:
			if !valid(r.SASLAuthBytes) {
				return &kmsg.SASLAuthenticateResponse{Version: r.Version, ErrorCode: kerr.SaslAuthenticationFailed.Code}, nil, true
			}
			r.SASLAuthBytes = []byte("\x00app\x00secret")
		}
		return nil, nil, false
	})
	produce := func(credentials aws.Credentials, retryFor time.Duration) error {
		isolate(t, credentials)
		login, err := mskiam.Default(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		client, err := kafka.New(kafka.Config{Brokers: cluster.ListenAddrs(), Topic: "events", Login: acknowledged{login}})
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		_, err = client.Produce(t.Context(), []kafka.Message{{}}, retryFor) // franz-go finds the leader, and kafka-go writes
		return err
	}
	if err := produce(granted, time.Minute); err != nil {
		t.Error(err)
	}
	wrong := granted
	wrong.SecretAccessKey = "another-secret"
	for want, credentials := range map[string]aws.Credentials{"refused the AWS credentials": wrong, "no AWS credentials": {}} {
		err := produce(credentials, 0)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), wrong.SecretAccessKey) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// acknowledged supplies the body with which MSK accepts a login, and the mock does not.
type acknowledged struct{ sasl.Mechanism }

func (a acknowledged) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	session, message, err := a.Mechanism.Authenticate(ctx, host)
	return acknowledgedSession{session}, message, err
}

type acknowledgedSession struct{ sasl.Session }

func (s acknowledgedSession) Challenge([]byte) (bool, []byte, error) {
	return s.Session.Challenge([]byte(`{"version":"2020_10_22"}`))
}
