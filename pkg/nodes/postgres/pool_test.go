package postgres

import (
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node/outbound"
)

func TestBelaysOwnStoreIsNoDatabase(t *testing.T) {
	store, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	address := store.Addr().(*net.TCPAddr).AddrPort()
	db, _ := databaseOf(item.NewObject(2).SetText("host", "127.0.0.1").Set("port", item.Number(address.Port())))
	var connections Pools
	_, _, err = connections.acquire(t.Context(), db, time.Minute, outbound.Boundary{Stores: []netip.AddrPort{address}})
	if failure := connectFailure(db, time.Minute, err); failure.Code != "ERR_ADDRESS_FORBIDDEN" || failure.Delivery != fault.Unsent || len(connections.byName) > 0 {
		t.Errorf("got %+v, and %d pools", failure, len(connections.byName))
	}
}
