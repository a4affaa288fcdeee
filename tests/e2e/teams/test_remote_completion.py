def test_a_task_that_was_completed_over_http_says_that_no_check_ran(remote):
    remote.create()
    remote.create("Another")
    claim = remote.data("apm_work", "claim", agent="ana")["claim"]["claimId"]
    done = remote.data("apm_work", "complete", id="1", claimId=claim, text="Built", next=True)
    assert (done["task"]["status"], done["next"]["task"]["id"]) == ("done", "2")
    assert remote.get("1")["notes"][0]["check"] == {"outcome": "not-run", "detail": "reported over HTTP"}
    assert (
        remote.data("apm_work", "claim", agent="ana", resume=True)["claim"]["claimId"]
        == done["next"]["claim"]["claimId"]
    )
