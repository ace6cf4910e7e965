// Starts Swagger UI at /docs. Its validator badge would call another host.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#reference", deepLinking: true, validatorUrl: null });
