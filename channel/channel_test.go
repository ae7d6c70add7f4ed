//go:build js && wasm

package channel_test

import (
	"testing"

	"github.com/wasm-outbox/wasm-outbox/channel"
	"github.com/wasm-outbox/wasm-outbox/internal/jstest"
)

type listener struct {
	*channel.Doorbell
	t     *testing.T
	heard chan string
	stop  func()
}

func listen(t *testing.T, name string) *listener {
	l := &listener{Doorbell: channel.New(name), t: t, heard: make(chan string, 10)}
	l.start()
	t.Cleanup(func() { l.stop() })
	return l
}

func (l *listener) start() { l.stop = l.Listen(func(message []byte) { l.heard <- string(message) }) }

func (l *listener) hears(messages ...string) {
	l.t.Helper()
	for _, want := range messages {
		if got := jstest.Receive(l.t, l.heard); got != want {
			l.t.Fatalf("heard %q, want %q", got, want)
		}
	}
}

func TestOnlyOtherDoorbellsOfTheNameHear(t *testing.T) {
	ringer, other, stranger := listen(t, t.Name()), listen(t, t.Name()), listen(t, "another name")
	ringer.Ring([]byte("\x00\xff"))
	ringer.Ring([]byte("second"))
	other.hears("\x00\xff", "second")
	other.Ring([]byte("answer"))
	ringer.hears("answer")
	channel.New("another name").Ring([]byte("own"))
	stranger.hears("own")
}

func TestStoppedDoorbellRingsButDoesNotHear(t *testing.T) {
	sleeper, other := listen(t, t.Name()), listen(t, t.Name())
	sleeper.stop()
	sleeper.Ring([]byte("missed"))
	other.hears("missed")
	sleeper.start()
	other.Ring([]byte("awake"))
	sleeper.hears("awake")
}

// A message to an open channel evicts its page from the back/forward cache.
func TestNoChannelStaysOpen(t *testing.T) {
	jstest.Replace(t, "globalThis", "channels", "new Map()")
	jstest.Replace(t, "globalThis", "BroadcastChannel", `class extends original {
		constructor(name) { super(name); channels.set(this, 'open') }
		close() { super.close(); channels.set(this, 'closed') }
	}`)
	l := listen(t, t.Name())
	l.stop()
	l.Ring([]byte("hint"))
	if got := jstest.Run(t, `() => [...channels.values()].join()`).String(); got != "closed,closed" {
		t.Errorf("the channels are %s", got)
	}
}

func TestJunkIsHeardAsEmpty(t *testing.T) {
	l := listen(t, t.Name())
	jstest.Run(t, `(name) => {
		const channel = new BroadcastChannel(name)
		for (const junk of [null, 'text', 1n, { length: 9 }, new Uint16Array(1), new Uint8Array([97])]) channel.postMessage(junk)
		channel.close()
	}`, t.Name())
	l.hears("", "", "", "", "", "a")
}

func TestPageWithoutBroadcastChannelDropsMessages(t *testing.T) {
	other := listen(t, t.Name())
	restore := jstest.Replace(t, "globalThis", "BroadcastChannel", "undefined")
	l := listen(t, t.Name())
	l.Ring([]byte("dropped"))
	restore()
	l.Ring([]byte("sent"))
	other.hears("sent")
}
