site_name: concept_sklearn
docs_dir: docs
strict: true
exclude_docs: "*.py"
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Set up:
      - index.md
      - command-line.md
      - graphs.md
      - models.md
      - pipelines.md
      - rows.md
  - Review:
      - review.md
      - quality.md
      - ablation.md
      - findings.md
      - pitfalls.md
      - sharing.md
  - Improve:
      - outages.md
      - selection.md
  - Run:
      - monitoring.md
      - large-data.md
      - performance.md
  - Look up:
      - metrics.md
      - attribution.md
      - scores.md
      - error-rates.md
      - compatibility.md
      - changelog.md
      - api.md
  - Extend:
      - strategies.md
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
