//go:build js && wasm

package jsvalue

import (
	"syscall/js"

	"github.com/wasm-outbox/wasm-outbox/internal/jscall"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// A Packer moves Values to and from the arrays that a store keeps. In those, each
// file is only a reference: the store keeps its content apart, under the name that the Packer gives it.
type Packer interface {
	// ForStore blocks only if the values hold files. It fails with [outbox.ErrUnreadable].
	ForStore(values []outbox.Value) (Packed, error)
	// ForPreview never blocks. It reports whether the values are small, and hold no file.
	ForPreview(values []outbox.Value) (packed js.Value, isLight bool)
	// UseStoredCopies follows a commit. The values then hold the store's copies of their files, and not the app's.
	UseStoredCopies(values []outbox.Value, packed Packed, read ReadFiles)
	// LoadFiles puts the files back in arrays from a store, before their Values are used. It reports whether all were there.
	LoadFiles(arrays []js.Value, read ReadFiles) (complete bool, err error)
	Unpack(array js.Value) []outbox.Value
}

// ReadFiles calls found for each name that the store has: with a Blob, an ArrayBuffer, or an array of such pieces.
type ReadFiles func(names []string, found func(at int, content js.Value)) error

// Packed is values as a store keeps them.
type Packed struct {
	Values js.Value
	Files  []File

	source js.Value // see js/files/packing.ts
}

// A File is named by its content, which is a Blob or an ArrayBuffer, or undefined if that has been lost.
type File struct {
	Name    string
	Content js.Value
	// IsOwn says that the content is a Blob of the app's, and no copy from a store.
	IsOwn bool
}

// Names returns the names of the files, as an array.
func (p Packed) Names() js.Value {
	names := array.New()
	for i, file := range p.Files {
		names.SetIndex(i, file.Name)
	}
	return names
}

// ForStore implements [Packer]. It leaves out the fields that a store could not hold.
func (v *Values) ForStore(values []outbox.Value) (Packed, error) {
	plain := v.gather(values, true)
	packing := v.files.Call("pack", plain)
	if packing.IsUndefined() {
		return Packed{Values: plain}, nil
	}
	defer v.HandledFiles()
	source, err := jscall.Await(packing)
	if err != nil {
		return Packed{}, outbox.Because(outbox.ErrUnreadable, err.Message)
	}
	packed := Packed{Values: source.Get("values"), source: source}
	names, contents, areOwn := source.Get("names"), source.Get("contents"), source.Get("areOwn")
	for i := range names.Length() {
		packed.Files = append(packed.Files, File{names.Index(i).String(), contents.Index(i), areOwn.Index(i).Bool()})
	}
	return packed, nil
}

// ForPreview implements [Packer].
func (v *Values) ForPreview(values []outbox.Value) (packed js.Value, isLight bool) {
	packed = v.gather(values, true)
	return packed, v.files.Call("isLight", packed).Bool()
}

// UseStoredCopies implements [Packer]. If those cannot be read, the app's files stay.
func (v *Values) UseStoredCopies(values []outbox.Value, packed Packed, read ReadFiles) {
	if packed.Files == nil {
		return
	}
	if _, err := v.load(packed.source.Call("readBack"), read); err == nil {
		v.mu.Lock()
		v.note(doUseStored, values)
		v.mu.Unlock()
		v.Pack(values[:1]) // carries it out
	}
}

// LoadFiles implements [Packer].
func (v *Values) LoadFiles(arrays []js.Value, read ReadFiles) (complete bool, err error) {
	if len(arrays) == 0 {
		return true, nil
	}
	list := array.New()
	for i, values := range arrays {
		list.SetIndex(i, values)
	}
	return v.load(v.files.Call("load", list), read)
}

// ReadWithFiles reads a log, and then its files. A compaction between the two may have deleted some, so it then
// reads again. A file that stays missing is lost, which fails only the write that holds it.
func ReadWithFiles(read func() (outbox.Tail, error), loadFiles func() (complete bool, err error)) (tail outbox.Tail, err error) {
	const tries = 3
	for try, complete := 0, false; try < tries && !complete && err == nil; try++ {
		if tail, err = read(); err == nil {
			complete, err = loadFiles()
		}
	}
	return tail, err
}

// load drives a Loading of js/files/loading.ts.
func (v *Values) load(loading js.Value, read ReadFiles) (complete bool, err error) {
	wanted := loading.Get("names")
	names := make([]string, wanted.Length())
	for i := range names {
		names[i] = wanted.Index(i).String()
	}
	if len(names) > 0 {
		err = read(names, func(at int, content js.Value) {
			loading.Call("provide", at, content)
			v.HandledFiles()
		})
	}
	if err != nil {
		return false, err
	}
	result, thrown := jscall.Await(loading.Call("finish"))
	if thrown != nil {
		return false, thrown
	}
	return result.Bool(), nil
}

// Drops implements [outbox.Files].
func (v *Values) Drops(before, after []outbox.Value) bool {
	return v.files.Call("exist").Bool() && v.files.Call("drops", v.Pack(before), v.Pack(after)).Bool()
}

// Shed implements [outbox.Files].
func (v *Values) Shed(value, row outbox.Value) outbox.Value {
	v.HandledFiles()
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.derive(doShed, []outbox.Value{value, row})
}
