package email

import (
	"net"
	"net/mail"
	"net/netip"
	"testing"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node/outbound"
)

func TestBelaysOwnStoreIsNoMailServer(t *testing.T) {
	store, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	address := store.Addr().(*net.TCPAddr).AddrPort()
	server := serverOf(item.NewObject(2).SetText("host", "127.0.0.1").Set("port", item.Number(address.Port())), false)
	_, failure := server.deliver(t.Context(), outbound.Boundary{Stores: []netip.AddrPort{address}}, &message{from: &mail.Address{Address: "a@example.com"}}, "key")
	if failure == nil || failure.Code != "ERR_ADDRESS_FORBIDDEN" || failure.Delivery != fault.Unsent {
		t.Errorf("got %+v", failure)
	}
}
