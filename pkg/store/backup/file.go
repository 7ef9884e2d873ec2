package backup

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

const signature = "belay backup\n"

// largestPart is the most that a protobuf message can hold.
const largestPart = 1<<31 - 1

// ErrUnusable means that a file is not a whole backup that this release can read.
var ErrUnusable = errors.New("this is not a usable backup")

// Contents says what a whole backup holds.
type Contents struct {
	Began time.Time `json:"began"`
	// The counts are of copies. An execution that moved on during the backup can be in more than one.
	Queued int `json:"queuedTasks"`
	Open   int `json:"openExecutions"`
	Ended  int `json:"endedExecutions"`
}

func (c *Contents) count(part *pb.BackupPart) {
	switch {
	case part.GetStart() != nil:
		c.Began = time.Unix(0, part.GetStart().Began)
	case part.GetTask() != nil:
		c.Queued++
	case part.GetOpen() != nil:
		c.Open++
	case part.GetMessage().GetStream() == streams.HistoryStream:
		c.Ended++
	}
}

// Verify reads a backup to its end.
func Verify(file io.Reader) (contents Contents, err error) {
	err = read(file, func(part *pb.BackupPart) error {
		contents.count(part)
		return nil
	})
	return contents, err
}

// read visits each part, and fails with ErrUnusable unless the file proves whole.
func read(file io.Reader, visit func(*pb.BackupPart) error) error {
	unusable := func(err error) error { return fmt.Errorf("%w: %w", ErrUnusable, err) }
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return unusable(err)
	}
	parts := bufio.NewReader(unzipped)
	if start, _ := parts.Peek(len(signature)); string(start) != signature {
		return unusable(errors.New("`belay backup` did not write it"))
	}
	_, _ = parts.Discard(len(signature)) // they have been buffered
	for number, ended := 0, false; ; number++ {
		part := &pb.BackupPart{}
		err := protodelim.UnmarshalOptions{MaxSize: largestPart}.UnmarshalFrom(parts, part)
		switch {
		case errors.Is(err, io.EOF) && ended: // gzip has checked its sum by now
			return nil
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return unusable(errors.New("it is cut short"))
		case err != nil:
			return unusable(fmt.Errorf("it is damaged: %w", err))
		}
		if err := checkPart(part, number == 0); err != nil {
			return unusable(err)
		}
		if err := visit(part); err != nil {
			return err
		}
		ended = part.GetEnd() != nil
	}
}

func checkPart(part *pb.BackupPart, first bool) error {
	start := part.GetStart()
	switch {
	case first != (start != nil), first && len(start.Epochs) == 0:
		return errors.New("its start is damaged")
	case first:
		return streams.CheckFormat(fmt.Sprint(start.Format))
	case part.GetEnd().GetFailure() != "":
		return fmt.Errorf("the server could not finish it: %s", part.GetEnd().Failure)
	}
	return nil
}
