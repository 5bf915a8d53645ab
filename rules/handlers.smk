FETCH_RULES = rules.fetch, rules.fetch_gene_sets
HANDLERS = RunHandlers(workflow, SETTINGS, Path(RESULTS), list(list_planned_jobs()), FETCH_RULES)
HANDLERS.disabled_jobs = list(list_check_jobs(is_configured=False))
HANDLERS.check_inputs(CONFIG_FILES)


onstart:
    HANDLERS.start_run()


onsuccess:
    HANDLERS.finish_run()


onerror:
    HANDLERS.finish_run()


if IS_MODULE:
    HANDLERS.register_in_parent()
