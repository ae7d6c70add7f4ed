package bridge

import "github.com/wasm-outbox/wasm-outbox/outbox"

// readSourceCommand returns nil for an unknown command.
func readSourceCommand(command string, r *reader) func(*outbox.Tab) {
	switch command {
	case "attach":
		return with((*outbox.Tab).Attach, outbox.Source{
			Name: r.text(), Collection: r.text(), Query: r.text(), OnDemand: r.bool(), Refetches: r.bool(), CatchesUp: r.bool(),
		})
	case "detach":
		return with((*outbox.Tab).Detach, r.text())
	case "ingest":
		return with((*outbox.Tab).Ingest, r.report())
	case "sourceReady":
		return with((*outbox.Tab).SourceReady, r.text())
	case "sourceFailed":
		failure := outbox.SourceFailure{Source: r.text(), Subset: r.text(), Restart: r.bool()}
		if problem := r.problem(); problem != nil {
			failure.Problem = *problem
		}
		return with((*outbox.Tab).SourceFailed, failure)
	case "restartSource":
		return with((*outbox.Tab).RestartSource, r.text())
	case "synced":
		name, txid := r.text(), r.text()
		return func(t *outbox.Tab) { t.Synced(name, txid) }
	case "want":
		name, subset, isWindow := r.text(), r.text(), r.bool()
		return func(t *outbox.Tab) { t.Want(name, subset, isWindow) }
	case "unwant":
		name, subset := r.text(), r.text()
		return func(t *outbox.Tab) { t.Unwant(name, subset) }
	}
	return nil
}
