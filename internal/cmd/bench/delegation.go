package main

import (
	"fmt"
	"strings"

	"github.com/belay-engine/belay/internal/sketch"
)

// delegation times 50 items through four nodes that only n8n has, on n8n alone and on the fleet with that n8n behind it.
func delegation(r *rig) {
	if *n8nProgram == "" {
		fmt.Println("it needs n8n: run `make compare`")
		return
	}
	withRig(func(peer *rig) {
		n8n().start(peer)
		r.env = append(r.env, "BELAY_N8N_URL=http://"+peer.front.Address, "BELAY_N8N_API_KEY="+peer.key)
		belayFleet(0).start(r)
		for _, latency := range []int{0, 20} {
			path := fmt.Sprint("delegated-", latency)
			nodes := []sketch.Node{sketch.Webhook(path, "lastNode"), sketch.Rows()}
			for i := range 4 {
				parameters := fmt.Sprintf(`{"endpoint":"%s/graphql?ms=%d","query":"=mutation { add(n: {{ $json.n ?? $json.received }}) }"}`, r.api, latency)
				nodes = append(nodes, sketch.New(fmt.Sprint("Write ", i), "graphql", 1.1, parameters))
			}
			body := "{" + strings.TrimPrefix(list("rows", 50, func(i int) string { return fmt.Sprintf(`{"n":%d}`, i) }), ",") + "}"
			rounds := max(*rounds, 41/(1+latency))
			took := timeInTurn(sketch.Series(nodes...), path, body, rounds, r, peer)
			if latency == 0 { // those rounds were a warm-up, in which Node.js has compiled n8n
				took = mediansInTurn(rounds, []*rig{r, peer}, func(r *rig) { r.call(path, body) })
			}
			fmt.Printf("services that take %3d ms: %6.0f ms delegated, %6.0f ms on n8n alone, %.2f times\n", latency, took[0], took[1], took[0]/took[1])
		}
	})
}
