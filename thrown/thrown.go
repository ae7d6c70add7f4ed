//go:build js && wasm

// Package thrown reads what a handler threw, in the shapes of fetch wrappers, axios and ky.
package thrown

import (
	"math"
	"strconv"
	"strings"
	"syscall/js"
	"time"

	"github.com/wasm-outbox/wasm-outbox/jscall"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

const (
	causeLimit = 8
	textLimit  = 2000
)

func isNothing(value js.Value) bool { return value.IsUndefined() || value.IsNull() }

// get follows a path of properties. It gives undefined where there is none, or a getter throws.
func get(value js.Value, path string) js.Value {
	for name := range strings.SplitSeq(path, ".") {
		if isNothing(value) {
			return js.Undefined()
		}
		value = call(js.Global().Get("Reflect"), "get", value, name)
	}
	return value
}

// first returns the first of some paths that has a value.
func first(value js.Value, paths ...string) (found js.Value) {
	for _, path := range paths {
		if found = get(value, path); !isNothing(found) {
			break
		}
	}
	return found
}

func call(on js.Value, method string, args ...any) (result js.Value) {
	_ = jscall.Try(func() { result = on.Call(method, args...) })
	return result
}

// isA asks JavaScript, because Value.Type panics on a BigInt.
func isA(value js.Value, tag string) bool {
	return js.Global().Get("Object").Get("prototype").Get("toString").Call("call", value).String() == "[object "+tag+"]"
}

func text(value js.Value) string {
	if !isA(value, "String") {
		return ""
	}
	return js.Global().Get("String").Get("prototype").Get("slice").Call("call", value, 0, textLimit).String()
}

func number(value js.Value) float64 {
	if parsed := call(js.Global(), "Number", value); parsed.Truthy() {
		return parsed.Float()
	}
	return 0
}

func asJSON(value js.Value) string { return text(call(js.Global().Get("JSON"), "stringify", value)) }

func header(err js.Value, name string) string {
	if headers := first(err, "response.headers", "headers"); isA(get(headers, "get"), "Function") {
		return text(call(headers, "get", name))
	}
	return ""
}

// retryAfter reads the error's own milliseconds, or a Retry-After of seconds or a date.
func retryAfter(err js.Value) time.Duration {
	millis := number(get(err, "retryAfter"))
	if field := header(err, "retry-after"); millis == 0 && field != "" {
		if seconds, failed := strconv.ParseUint(field, 10, 64); failed == nil {
			millis = float64(seconds) * 1000
		} else {
			// The obsolete asctime form names no zone, and is in UTC too.
			date := strings.TrimSuffix(field, " GMT") + " GMT"
			millis = number(call(js.Global().Get("Date"), "parse", date)) - float64(time.Now().UnixMilli())
		}
		millis = max(millis, 1) // that the header is there says that the trouble is temporary
	}
	return time.Duration(math.Ceil(min(max(millis, 0), math.MaxInt32))) * time.Millisecond
}

// wasRedirected also serves axios, which tells only the address that answered.
func wasRedirected(err js.Value) bool {
	answered := text(get(err, "request.responseURL"))
	return get(err, "redirected").Equal(js.ValueOf(true)) || answered != "" && !strings.Contains(answered, text(get(err, "config.url")))
}

// Describe returns an error with its causes. keep makes a body into a Value
// that can be stored, or nil.
func Describe(err js.Value, keep func(body js.Value) outbox.Value) *outbox.Problem {
	return describe(err, keep, causeLimit)
}

func describe(err js.Value, keep func(js.Value) outbox.Value, depth int) *outbox.Problem {
	body := first(err, "response.data", "body", "data")
	p := &outbox.Problem{
		Name: text(get(err, "name")), Message: text(get(err, "message")), Code: text(get(err, "code")),
		RetryAfter: retryAfter(err), Body: keep(body), Excerpt: header(err, "link") + " " + asJSON(body),
		SentToPage: wasRedirected(err) && strings.HasPrefix(strings.TrimSpace(text(body)), "<"),
	}
	if status := number(first(err, "status", "response.status", "statusCode")); status >= 100 && status < 600 {
		p.Status = int(status)
	}
	if p.Name == "" {
		p.Name = "Error"
	}
	switch {
	case p.Message != "":
	case p.Status != 0:
		p.Message = "HTTP " + strconv.Itoa(p.Status)
	case isA(err, "Object"):
		p.Message = asJSON(err)
	default:
		p.Message = text(call(js.Global(), "String", err))
	}
	if cause := get(err, "cause"); depth > 1 && !isNothing(cause) {
		p.Cause = describe(cause, keep, depth-1)
	}
	return p
}
