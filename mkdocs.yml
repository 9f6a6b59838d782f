site_name: sidtool
site_dir: build/site
use_directory_urls: false
exclude_docs: |
  hooks.py
  __pycache__
hooks: [docs/hooks.py]

theme:
  name: material
  font: false # Readers' browsers then ask no other host for anything.
  features: [navigation.sections, content.code.copy]

markdown_extensions:
  - admonition
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_signature_annotations: true
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start: index.md
  - Guides:
      - Name the speakers of a podcast: guides/podcast.md
      - Identify and verify callers: guides/service.md
      - guides/ntimit.md
      - Evaluate on a list of pairs: guides/pairs.md
      - extending.md
  - Everyday use:
      - identify.md
      - diarize.md
      - inputs.md
      - privacy.md
  - Measurements:
      - results.md
      - speed.md
  - Methods:
      - recognizer.md
      - speech.md
      - methods.md
      - groups.md
      - back-ends.md
      - voiceprint.md
  - Experiments:
      - recipes.md
      - thesis.md
      - recipes/librispeech/README.md
      - evaluation.md
      - cluster.md
  - Reference:
      - commands.md
      - api.md
      - glossary.md
      - archives.md
      - interchange.md
      - data/README.md
      - sidtool/builtin/CREDITS.md
      - CHANGELOG.md
