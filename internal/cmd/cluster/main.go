// Cluster runs a fleet on this machine until it is interrupted: nats-server,
// redis-server, a scheduler and some workers. It restarts any that exits.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/pkg/server"
)

type cluster struct {
	fleet.Fleet
	listen, bin, apiKey string
	workerCount         int

	stores, scheduler, workers []*fleet.Process
}

func main() {
	var c cluster
	flag.StringVar(&c.listen, "listen", "127.0.0.1:5678", "the scheduler's `address`")
	flag.StringVar(&c.Dir, "data", ".belay/cluster", "the `folder` for data, logs and pid files")
	flag.StringVar(&c.bin, "bin", "bin", "the `folder` that holds the scheduler and the worker")
	flag.IntVar(&c.workerCount, "workers", 2, "how many workers to run")
	flag.Parse()
	if err := c.run(); err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

func (c *cluster) run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends this process, and so all the others
	defer c.Close()

	unlock, err := c.claim()
	if err != nil {
		return err
	}
	defer unlock()
	if err := c.describe(); err != nil {
		return err
	}
	for _, p := range c.Processes {
		if err := p.Start(); err != nil {
			return err
		}
		fmt.Printf("%-10s %s\n", p.Name, p.Address)
	}
	fmt.Printf("\nURL      http://%s\nAPI key  %s\nLogs and pid files are in %s. Ctrl-C stops everything.\n", c.listen, c.apiKey, c.Dir)

	each(c.Processes, func(p *fleet.Process) { keepRunning(ctx, p) })
	fmt.Println("draining")
	for _, group := range [][]*fleet.Process{c.scheduler, c.workers, c.stores} {
		each(group, func(p *fleet.Process) { _ = p.Stop() }) // it may have been killed a moment ago
	}
	return nil
}

// claim makes sure that no other server has the address, whose answers would
// pass for the scheduler's, and that no other cluster has the folder.
func (c *cluster) claim() (unlock func(), err error) {
	trial, err := net.Listen("tcp", c.listen)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(trial.Close(), os.MkdirAll(c.Dir, 0o700)); err != nil {
		return nil, err
	}
	folder, err := os.Open(c.Dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, fmt.Errorf("%s is in use by another cluster: %w", c.Dir, err)
	}
	return func() { _ = folder.Close() }, nil
}

func (c *cluster) describe() error {
	apiKey, apiKeyErr := server.StoredKey(os.Getenv("BELAY_API_KEY"), filepath.Join(c.Dir, server.APIKeyFile))
	encryptionKey, encryptionKeyErr := server.StoredKey(os.Getenv("BELAY_ENCRYPTION_KEY"), filepath.Join(c.Dir, server.EncryptionKeyFile))
	nats, natsErr := c.NATS("nats")
	redis, redisErr := c.Redis("redis")
	if err := cmp.Or(apiKeyErr, encryptionKeyErr, natsErr, redisErr); err != nil {
		return err
	}
	env := append(os.Environ(), "BELAY_API_KEY="+apiKey, "BELAY_ENCRYPTION_KEY="+encryptionKey,
		"BELAY_NATS_URL=nats://"+nats.Address, "BELAY_REDIS_URL=redis://"+redis.Address)
	scheduler, err := c.Belay("scheduler", c.listen, env, filepath.Join(c.bin, "scheduler"))
	c.apiKey, c.stores, c.scheduler = apiKey, []*fleet.Process{nats, redis}, []*fleet.Process{scheduler}
	for i := 1; i <= c.workerCount && err == nil; i++ {
		var worker *fleet.Process
		worker, err = c.Belay(fmt.Sprintf("worker-%d", i), "", env, filepath.Join(c.bin, "worker"))
		c.workers = append(c.workers, worker)
	}
	return err
}

// restartAfter keeps a process that cannot start from spinning.
const restartAfter = 500 * time.Millisecond

func keepRunning(ctx context.Context, p *fleet.Process) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.Exited():
		}
		fmt.Printf("%s ended (%v); starting it again\n", p.Name, p.Wait())
		time.Sleep(restartAfter)
		if err := p.Launch(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}
}

func each(processes []*fleet.Process, do func(*fleet.Process)) {
	var all sync.WaitGroup
	for _, p := range processes {
		all.Go(func() { do(p) })
	}
	all.Wait()
}
