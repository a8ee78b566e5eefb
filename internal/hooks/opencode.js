// This plugin turns opencode's events into calls of wouldbe's hook, which lies beside it.
import { execFile } from "node:child_process"
import { fileURLToPath } from "node:url"

const program = fileURLToPath(new URL("wouldbe", import.meta.url))

export const Wouldbe = async () => {
  const subagents = new Set()
  // call resolves to the context for the model, if there is any. It never fails.
  const call = (moment, session, more) => new Promise((resolve) => {
    const child = execFile(program, ["--hook", moment, moment], (_, output) => {
      try { resolve(JSON.parse(output).hookSpecificOutput?.additionalContext) } catch { resolve() }
    })
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify({ session_id: session, agent_id: subagents.has(session) ? session : "", ...more }))
  })
  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.find((part) => part.type === "text" && !part.synthetic)
      const text = await call("prompt", sessionID, { prompt: typed?.text })
      if (text) parts.push({ id: `${parts.at(-1).id}w`, sessionID, messageID: message.id, type: "text", synthetic: true, text })
    },
    "tool.execute.before": async ({ sessionID, tool }, { args }) => {
      await call("before-tool", sessionID, { tool_name: tool, tool_input: args })
    },
    "tool.execute.after": async ({ sessionID }, result) => {
      // The result of an MCP tool has another shape, so the context waits for a later moment.
      if (typeof result?.output !== "string") return
      const text = await call("after-tool", sessionID)
      if (text) result.output += `\n\n${text}`
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) subagents.add(properties.info.id)
      if (type === "session.idle") await call("stopped", properties.sessionID)
      if (type === "permission.asked") await call("asking", properties.sessionID, { tool_name: properties.permission })
      if (type === "question.asked") await call("asking", properties.sessionID, { message: "it has a question" })
    },
  }
}
