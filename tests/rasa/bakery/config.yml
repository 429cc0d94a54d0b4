language: en
pipeline:
  - name: WhitespaceTokenizer
  - name: DIETClassifier
  - name: DucklingEntityExtractor
    dimensions: [number, time, email]
policies:
  - name: RulePolicy
  - name: TEDPolicy
