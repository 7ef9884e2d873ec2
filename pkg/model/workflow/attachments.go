package workflow

import "slices"

// AllAttachments returns those of a node's enabled sub-nodes, and of theirs in turn, each once.
func (n *Node) AllAttachments() (all []Attachment) {
	for queue := []*Node{n}; len(queue) > 0; queue = queue[1:] {
		for _, attached := range queue[0].Attachments {
			if !attached.Node.Disabled && !slices.Contains(all, attached) {
				all, queue = append(all, attached), append(queue, attached.Node)
			}
		}
	}
	return all
}

// ServesAs reports whether a node is attached to another by a kind of connection, such as "ai_tool".
func (n *Node) ServesAs(kind string) bool {
	return slices.ContainsFunc(n.Serves, func(served *Node) bool {
		return slices.ContainsFunc(served.Attachments, func(attached Attachment) bool { return attached.Node == n && attached.Kind == kind })
	})
}

// HasSubNode reports whether a node has an enabled sub-node on a kind of connection, at any depth.
func (n *Node) HasSubNode(kind string) bool {
	return slices.ContainsFunc(n.AllAttachments(), func(attached Attachment) bool { return attached.Kind == kind })
}
