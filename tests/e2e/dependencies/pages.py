def all_pages(agent, action, **arguments):
    """Give the data of every page of an answer of apm_dependencies."""
    pages = []
    while not pages or "nextCursor" in pages[-1]:
        reply = agent.call("apm_dependencies", action, cursor=pages[-1]["nextCursor"] if pages else None, **arguments)
        assert all(warning["code"] != "REPLY_TRUNCATED" for warning in reply.get("warnings", ()))
        pages.append(reply["data"])
    return pages
