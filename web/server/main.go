//go:build !js

// Command server is the sample page's backend: lists of todos in SQLite.
// It has no passwords, so it listens on this machine only.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

func main() {
	port := flag.Int("port", 8080, "the port on localhost; 0 picks a free one")
	file := flag.String("db", "sample.db", "the SQLite file")
	page := flag.String("page", ".build/web", "the folder of the built page")
	flag.Parse()
	log.SetFlags(0)
	log.Fatal(serve(*port, *file, *page))
}

func serve(port int, file, page string) error {
	if _, err := os.Stat(page); err != nil {
		return fmt.Errorf("the page is not built (run make web): %w", err)
	}
	db, err := openDatabase(file)
	if err != nil {
		return fmt.Errorf("open %s: %w", file, err)
	}
	defer db.Close()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return fmt.Errorf("choose another port: %w", err)
	}
	fmt.Printf("The sample is at http://localhost:%d/\n", listener.Addr().(*net.TCPAddr).Port)
	server := http.Server{Handler: routes(db, os.DirFS(page), &switchboard{delay: 2 * time.Second}), ReadHeaderTimeout: time.Minute}
	return server.Serve(listener)
}
