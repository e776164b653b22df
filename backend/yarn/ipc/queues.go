package ipc

import (
	"context"
	"math"

	"yarndeck/backend/api"
)

const clientProtocol = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB"

// maxQueueDepth bounds the recursion on a reply.
const maxQueueDepth = 1000

// QueueWeights returns the weights of the Fair Scheduler's queues by path. There are none before Hadoop 3.4.
func (c *Client) QueueWeights(ctx context.Context) (map[string]float32, error) {
	const withApplications, withChildren, recursive = 2, 3, 4
	request := message{}.text(1, "root").varint(withApplications, 0).varint(withChildren, 1).varint(recursive, 1)
	response, err := c.read(ctx, "getQueueInfo", request)
	if err != nil {
		return nil, err
	}
	return parseWeights(response)
}

func parseWeights(response message) (map[string]float32, error) {
	weights := map[string]float32{}
	return weights, response.eachOf(1, func(root message) error { return collectWeights(weights, root, 0) })
}

func collectWeights(weights map[string]float32, queue message, depth int) error {
	if depth > maxQueueDepth {
		return errMalformed
	}
	path, weight := "", math.NaN()
	err := queue.each(func(f field) error {
		switch f.number {
		case 1:
			path = api.CleanText(string(f.data))
		case 6:
			return collectWeights(weights, f.data, depth+1)
		case 14:
			weight = float64(f.float())
		}
		return nil
	})
	if !math.IsNaN(weight) && !math.IsInf(weight, 0) {
		weights[path] = float32(weight)
	}
	return err
}

// Rights are what the caller may do with a queue.
type Rights struct{ Submit, Administer bool }

// QueueRights returns the caller's rights by queue. The keys are paths, except that the Fifo Scheduler and the Capacity
// Scheduler of Hadoop 2 give names.
func (c *Client) QueueRights(ctx context.Context) (map[string]Rights, error) {
	response, err := c.read(ctx, "getQueueUserAcls", nil)
	if err != nil {
		return nil, err
	}
	return parseRights(response)
}

func parseRights(response message) (map[string]Rights, error) {
	const submit, administer = 1, 2
	all := map[string]Rights{}
	return all, response.eachOf(1, func(entry message) error {
		var queue string
		var rights Rights
		err := entry.each(func(f field) error {
			switch f.number {
			case 1:
				queue = api.CleanText(string(f.data))
			case 2:
				rights.Submit = rights.Submit || f.value == submit
				rights.Administer = rights.Administer || f.value == administer
			}
			return nil
		})
		all[queue] = rights
		return err
	})
}
