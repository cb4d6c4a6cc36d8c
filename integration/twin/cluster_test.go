package twin_test

import (
	"testing"
	"testing/synctest"

	"github.com/vesselprojector/vessel-projector/integration/contract"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/projection"
)

func TestStoreContract(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := twin.NewCluster()
		cluster.Create("vessel", projection.DefaultLayout().DepartureTTL)
		cluster.Create("other", 0)
		contract.RunStore(t, cluster.Connect(), "vessel", "other")
	})
}
