package routing

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"yarndeck/backend/api"
)

// MaxImportBytes is the size of the largest policy file: room for 10,000 queues on five sub-clusters.
const MaxImportBytes = 32 << 20

// ParseImport reads edits for Plan from UTF-8, or from UTF-16 with a byte order mark. The batch XML of `yarn routeradmin`
// names its own queues, and queue, if given, picks one of them. Stored JSON, in either form, is for queue.
func ParseImport(data []byte, queue string) ([]*api.Policy, error) {
	if len(data) > MaxImportBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB", MaxImportBytes>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	switch text := bytes.TrimSpace(data); {
	case len(text) == 0:
		return nil, errors.New("the file is empty")
	case bytes.IndexByte(text, 0) >= 0:
		return nil, errors.New("the file holds a NUL byte: save it as UTF-8 text")
	case text[0] == '<':
		return importBatch(data, queue)
	case text[0] == '{':
		return importParams(data, queue)
	}
	return nil, errors.New("the file is neither the batch XML of yarn routeradmin nor a policy's JSON object")
}

func importParams(data []byte, queue string) ([]*api.Policy, error) {
	policy, err := Decode(data)
	switch {
	case err != nil:
		return nil, err
	case len(policy.RouterWeights) == 0:
		return nil, errors.New("the file has no " + routerKey)
	case queue == "":
		return nil, errors.New("a JSON policy does not name its queue: give one with --queue")
	}
	policy.Queue, policy.Params = queue, nil
	return []*api.Policy{policy}, nil
}

func importBatch(data []byte, queue string) ([]*api.Policy, error) {
	document, err := parseXML(data)
	if err != nil {
		return nil, err
	}
	var policies []*api.Policy
	lines := map[string]int{}
	for _, batch := range document.find("federationWeights") {
		for _, entry := range batch.find("queue") {
			policy, err := batchPolicy(entry)
			if err != nil {
				return nil, err
			}
			if line, again := lines[policy.Queue]; again {
				return nil, entry.errorf("queue %s is already given on line %d", api.Quote(policy.Queue), line)
			}
			lines[policy.Queue] = entry.line
			policies = append(policies, policy)
		}
	}
	if policies == nil {
		return nil, errors.New("the file has no <queue> within <federationWeights>")
	}
	if queue == "" {
		return policies, nil
	}
	if _, listed := lines[queue]; !listed {
		return nil, fmt.Errorf("the file has no policy for %s%s", api.Quote(queue), api.DidYouMean(queue, queuesOf(policies)))
	}
	return slices.DeleteFunc(policies, func(p *api.Policy) bool { return p.Queue != queue }), nil
}

func batchPolicy(entry *element) (*api.Policy, error) {
	name, err := entry.required("name")
	if err != nil {
		return nil, err
	}
	policy := &api.Policy{Queue: name.value()}
	router, err := entry.required(routerKey)
	if err != nil {
		return nil, err
	}
	if policy.RouterWeights, err = batchWeights(router); err != nil {
		return nil, err
	}
	amrm, err := entry.optional(amrmKey)
	if err == nil && amrm != nil {
		policy.AmrmWeights, err = batchWeights(amrm)
	}
	if err != nil {
		return nil, err
	}
	alpha, err := entry.optional(alphaKey)
	if err == nil && alpha != nil {
		policy.HeadroomAlpha = new(float32)
		*policy.HeadroomAlpha, err = alpha.number()
	}
	return policy, err
}

func batchWeights(list *element) (map[string]float32, error) {
	const itemName = "subClusterIdInfo"
	// A misspelt item would drop out, and the others would be scaled up in its place.
	if items, ids := list.find(itemName), list.find("id"); len(items) == 0 || len(ids) > len(items) {
		return nil, list.errorf("<%s> needs a <%s> for each sub-cluster", list.name, itemName)
	}
	weights := map[string]float32{}
	for _, item := range list.find(itemName) {
		id, err := item.required("id")
		if err != nil {
			return nil, err
		}
		weight, err := item.required("weight")
		if err != nil {
			return nil, err
		}
		if _, again := weights[id.value()]; again {
			return nil, id.errorf("%s is given twice", api.Quote(id.value()))
		}
		if weights[id.value()], err = weight.number(); err != nil {
			return nil, err
		}
	}
	return weights, nil
}
