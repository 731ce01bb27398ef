package main

import (
	"bufio"
	"compress/flate"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
)

const (
	formatVersion = 1
	trailerMagic  = "\x00harnest-agent\x00\x00"
	platform      = runtime.GOOS + "/" + runtime.GOARCH
)

var errHeader = errors.New("its header is invalid")

// An executable is this launcher, then archives, a JSON header and a trailer.
type executable struct {
	file *os.File

	Version      int
	OS, Arch     string
	Python       string
	Certificates string
	Agent        section
	Runtime      section // has no size unless it is embedded
}

type section struct {
	Digest       string
	Offset, Size int64
}

func (s section) fitsIn(size int64) bool {
	return s.Offset >= 0 && s.Size >= 0 && s.Size <= size-s.Offset
}

type trailer struct {
	HeaderSize uint32
	Checksum   uint32 // CRC-32 of all before the trailer
	Magic      [len(trailerMagic)]byte
}

func openExecutable(path string) (*executable, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	self := &executable{file: file}
	if err = self.readHeader(); err != nil {
		err = self.damaged(err)
	} else if built := self.OS + "/" + self.Arch; built != platform {
		err = fmt.Errorf("%s was built for %s, and this machine is %s", path, built, platform)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return self, nil
}

func (e *executable) readHeader() error {
	var end trailer
	endSize := int64(binary.Size(end))
	bodySize, err := e.file.Seek(-endSize, io.SeekEnd)
	if err != nil || binary.Read(e.file, binary.BigEndian, &end) != nil || string(end.Magic[:]) != trailerMagic {
		return errors.New("its end is missing, as when a copy is cut short or a tool strips or signs it")
	}
	checksum := crc32.NewIEEE()
	if _, err := io.CopyBuffer(checksum, io.NewSectionReader(e.file, 0, bodySize), make([]byte, 256<<10)); err != nil {
		return err
	}
	headerSize := int64(end.HeaderSize)
	if checksum.Sum32() != end.Checksum || headerSize > bodySize {
		return errMismatch
	}
	err = json.NewDecoder(io.NewSectionReader(e.file, bodySize-headerSize, headerSize)).Decode(e)
	if err != nil || e.Version != formatVersion || !staysInside(e.Python, onWindows) || !staysInside(e.Certificates, onWindows) {
		return errHeader
	}
	if !e.Agent.fitsIn(bodySize) || !e.Runtime.fitsIn(bodySize) {
		return errHeader
	}
	return nil
}

func (e *executable) damaged(cause error) error {
	return fmt.Errorf("the executable %s is damaged: %w.\nCopy or compile it again.", e.file.Name(), cause)
}

// An archive is a series of frames, each with its length in front: an inventory, then its objects, deflated.
type archive struct {
	owner *executable
	tree  *tree
	rest  *io.SectionReader

	indexed sync.Once
	frames  map[*object]*io.SectionReader
}

func (e *executable) archive(part section) (*archive, error) {
	frames := io.NewSectionReader(e.file, part.Offset, part.Size)
	first := nextFrame(frames)
	inventory := make([]byte, first.Size())
	if _, err := io.ReadFull(first, inventory); err != nil {
		return nil, e.damaged(err)
	}
	parsed, err := parseInventory(inventory, part.Digest, onWindows)
	if err != nil {
		return nil, e.damaged(err)
	}
	return &archive{owner: e, tree: parsed, rest: frames}, nil
}

// nextFrame returns an empty frame in place of a broken one, which then fails its verification.
func nextFrame(frames *io.SectionReader) *io.SectionReader {
	var size int64
	if binary.Read(frames, binary.BigEndian, &size) != nil || size < 0 || size > frames.Size() {
		size = 0
	}
	end, _ := frames.Seek(size, io.SeekCurrent)
	return io.NewSectionReader(frames, end-size, size)
}

// An inflater is costly to make, and a runtime has thousands of objects.
type inflater struct {
	input  *bufio.Reader
	output io.ReadCloser
}

var inflaters = sync.Pool{New: func() any {
	input := bufio.NewReaderSize(nil, 64<<10)
	return &inflater{input, flate.NewReader(input)}
}}

func (a *archive) supply(o *object, target string) error {
	a.indexed.Do(func() {
		a.frames = make(map[*object]*io.SectionReader, len(a.tree.objects))
		for _, each := range a.tree.objects {
			a.frames[each] = nextFrame(a.rest)
		}
	})
	stream := inflaters.Get().(*inflater)
	defer inflaters.Put(stream)
	stream.input.Reset(a.frames[o])
	if err := stream.output.(flate.Resetter).Reset(stream.input, nil); err != nil {
		return err
	}
	err := create(target, o, func(out io.Writer) error { return o.verify(stream.output, out) })
	if diskFailure := new(fs.PathError); err == nil || errors.As(err, &diskFailure) {
		return err
	}
	return a.owner.damaged(fmt.Errorf("%s: %w", o.paths[0], errMismatch))
}
