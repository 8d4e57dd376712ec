site_name: concept_sklearn
docs_dir: docs
strict: true
exclude_docs: "*.py"
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - models.md
  - review.md
  - quality.md
  - outages.md
  - selection.md
  - monitoring.md
  - large-data.md
  - graphs.md
  - metrics.md
  - attribution.md
  - ablation.md
  - scores.md
  - rows.md
  - findings.md
  - sharing.md
  - pipelines.md
  - pitfalls.md
  - performance.md
  - compatibility.md
  - api.md
  - CONTRIBUTING.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            filters: ["!^_"]
