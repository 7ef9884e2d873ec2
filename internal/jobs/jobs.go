// Package jobs holds heavy scripts in the style of real Code nodes, for benchmarks.
package jobs

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"
)

//go:embed js
var sources embed.FS

// Job is the code of a Code node that runs once for all items.
type Job struct{ Name, Code string }

// ReadsInput reports whether the job needs Orders as its input. The others make their own data.
func (j Job) ReadsInput() bool { return strings.Contains(j.Code, "$input") }

// All returns the jobs in the order of their names.
func All() []Job {
	var all []Job
	files, _ := fs.Glob(sources, "js/*.js") // the files are embedded
	for _, file := range files {
		code, _ := sources.ReadFile(file)
		all = append(all, Job{strings.TrimSuffix(path.Base(file), ".js"), string(code)})
	}
	return all
}

// Orders returns 5,000 orders of about 500 bytes each, as JSON texts.
func Orders() []string {
	firstNames := []string{"Ada", "Björn", "chloé", "Dmitri", "Emma", "Farid", "Grace", "Hiro", "Ines", "José", "Kate"}
	lastNames := []string{"Müller", "Smith", "de la Cruz", "O'Neil", "Nowak", "Tanaka", "Brown", "Rossi", "Dubois", "Khan", "Young", "Łukasik", "Adams"}
	notes := []string{
		`Please deliver the parcel to the back door, and ring twice. Reference #%d.`,
		`The invoice for order #%d shows the wrong VAT number; we need a new one ASAP for our accounts.`,
		`Customer said \"leave it at the café\" & asked for a refund of <10%% on #%d.`,
		`Gift wrap with a card from all of us, no prices on the packing slip (ticket %d).`,
		`Payment is late – the courier can’t collect #%d today, so call first 📞`,
	}
	orders := make([]string, 5000)
	for i := range orders {
		customer := i * 7919 % 1800
		lines := make([]string, 1+i%4)
		for j := range lines {
			lines[j] = fmt.Sprintf(`{"sku":"SKU-%d","quantity":%d,"price":"%d.%02d"}`, (i*13+j*7)%120, 1+(i+j)%9, 3+(i*31+j)%200, i*j%100)
		}
		created := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(i*104729%525600) * time.Minute)
		orders[i] = fmt.Sprintf(`{"id":%d,"created":%q,"status":%q,"customer":{"name":"%s %s","email":" Buyer.%d@Example.com","phoneNumber":"+%d (30) 555-%04d","city":"City %d"},`+
			`"lines":[%s],"tags":["t%d","t%d"],"note":"%s"}`,
			i, created.Format(time.RFC3339), []string{"open", "paid", "sent"}[i%3], firstNames[customer%len(firstNames)], lastNames[customer%len(lastNames)],
			customer, 47+customer%3, customer, customer%300, strings.Join(lines, ","), i%17, i%29, fmt.Sprintf(notes[i%len(notes)], 1000+i))
	}
	return orders
}
