//go:build chaos

package chaos

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/redis/go-redis/v9"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/test/conformance"
)

// tasksLeader waits until TASKS has three current replicas, and returns the server that leads it.
func (r *rig) tasksLeader(servers []*fleet.Process) *fleet.Process {
	conn, err := nats.Connect(addresses(servers, ","))
	r.must(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	r.must(err)
	leader := -1
	testbed.Eventually(r, "TASKS to have three current replicas", func() bool {
		stream, err := js.Stream(r.Context(), "TASKS")
		if err != nil {
			return false
		}
		cluster := stream.CachedInfo().Cluster
		leader = slices.IndexFunc(servers, func(server *fleet.Process) bool { return server.Name == cluster.Leader })
		return leader >= 0 && len(cluster.Replicas) == 2 && cluster.Replicas[0].Current && cluster.Replicas[1].Current
	})
	return servers[leader]
}

func TestANATSClusterLosesANode(t *testing.T) {
	r := newRig(t)
	servers := r.addNATSCluster()
	r.addRedis()
	r.addBelay(1, 2)
	r.wantUnreachable(servers...)
	l := r.startLoad("onReceived")

	first := r.tasksLeader(servers)
	first.Kill()
	l.progress()
	r.start(first)
	r.tasksLeader(servers).Kill()
	l.progress()
	r.must(r.workers[0].Stop())
	r.start(r.workers[0])
	l.audit(refusals)
}

func TestOrderHoldsWhileANATSClusterLosesEachNode(t *testing.T) {
	r := newRig(t)
	servers := r.addNATSCluster()
	r.addRedis()
	r.addBelay(2, 2)
	r.tasksLeader(servers)
	r.testOrderThroughKills(20, servers, r.publisherOfOrders(servers...))
}

func TestRedisSentinelFailsOver(t *testing.T) {
	r := newRig(t)
	r.addNATS()
	r.addRedis(syncAtOnce)
	master := "127.0.0.1 " + fleet.Port(r.redis.Address)
	replica := r.described(r.fleet.Redis("replica", "replicaof "+master, syncAtOnce))
	r.start(replica)
	r.awaitReplica(replica)
	var sentinels []*fleet.Process
	for i := range 3 {
		sentinel := r.described(r.fleet.Redis(fmt.Sprint("sentinel-", i), "appendonly no",
			"sentinel monitor belay "+master+" 2", "sentinel down-after-milliseconds belay 2000", "sentinel failover-timeout belay 5000"))
		sentinel.Command = append(sentinel.Command, "--sentinel")
		sentinels = append(sentinels, sentinel)
	}
	r.start(sentinels...)
	for _, sentinel := range sentinels {
		client := redis.NewSentinelClient(&redis.Options{Addr: sentinel.Address})
		testbed.Eventually(t, "the sentinels to meet", func() bool {
			known := client.Master(t.Context(), "belay").Val()
			return known["num-other-sentinels"] == "2" && known["num-slaves"] == "1"
		})
		r.must(client.Close())
	}
	r.env = append(r.env, "BELAY_REDIS_URL=redis+sentinel://"+sentinels[0].Address+"?master_name=belay&addr="+addresses(sentinels[1:], "&addr="))
	r.addBelay(1, 2)
	r.wantUnreachable(append(sentinels, r.redis)...)
	l := r.startLoad("onReceived")

	r.redis.Kill()
	l.progress()
	r.start(r.redis)
	r.awaitReplica(r.redis)
	l.audit(lostWrites)
}

// addRedisCluster starts three masters and then a replica of each.
func (r *rig) addRedisCluster() (servers []*fleet.Process) {
	const masters, slots = 3, 16384
	ctx, firstBus := r.Context(), ""
	var clients []*redis.Client
	for i := range 2 * masters {
		bus := fleet.Port(r.address())
		server := r.described(r.fleet.Redis(fmt.Sprint("redis-", i), "cluster-enabled yes", "cluster-port "+bus, "cluster-node-timeout 3000", syncAtOnce))
		r.start(server)
		client := r.redisClient(server)
		if servers, clients = append(servers, server), append(clients, client); i < masters {
			r.must(client.ClusterAddSlotsRange(ctx, i*slots/masters, (i+1)*slots/masters-1).Err())
		}
		r.must(client.Do(ctx, "cluster", "set-config-epoch", i+1).Err())
		if i == 0 {
			firstBus = bus
		} else {
			r.must(client.Do(ctx, "cluster", "meet", "127.0.0.1", fleet.Port(servers[0].Address), firstBus).Err())
		}
	}
	for i, replica := range clients[masters:] {
		master := clients[i].ClusterMyID(ctx).Val()
		testbed.Eventually(r, "a replica to meet its master", func() bool { return replica.ClusterReplicate(ctx, master).Err() == nil })
		r.awaitReplica(servers[masters+i])
	}
	for _, client := range clients {
		testbed.Eventually(r, "the cluster to form", func() bool {
			return strings.Contains(client.ClusterInfo(ctx).Val(), "cluster_state:ok") && strings.Count(client.ClusterNodes(ctx).Val(), "slave") == masters
		})
	}
	r.env = append(r.env, "BELAY_REDIS_URL=redis+cluster://"+servers[0].Address+"?addr="+servers[1].Address)
	return servers
}

func TestARedisClusterLosesAMaster(t *testing.T) {
	r := newRig(t)
	r.addNATS()
	servers := r.addRedisCluster()
	r.addBelay(1, 2)
	r.wantUnreachable(servers[:3]...)
	l := r.startLoad("onReceived")
	servers[0].Kill()
	l.audit(lostWrites)
	r.belay("backup", t.TempDir()+"/belay.backup")
}

func TestABackupOfClusteredStoresRestores(t *testing.T) {
	r := newRig(t)
	r.addNATSCluster()
	r.addRedisCluster()
	r.addBelay(1, 2)
	r.testBackup(func(file string) (said string) {
		r.addNATSCluster()
		r.addRedisCluster()
		said = r.belay("restore", file)
		r.addBelay(1, 2)
		return said
	})
}

func TestConformanceOnClusteredStores(t *testing.T) {
	r := newRig(t)
	r.addNATSCluster()
	r.addRedisCluster()
	r.addBelay(2, 2)
	conformance.Run(t, r.api, "errors", "subworkflows", "webhook", "better")
}
