<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>corpus</groupId>
  <artifactId>project</artifactId>
  <version>1</version>
</project>
